"""A site with django-oauth-toolkit, set up as docs/mcp.md says, and with no model."""
