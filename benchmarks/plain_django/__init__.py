"""The sample site with one plain view in place of the chat: what Django itself costs a turn."""
