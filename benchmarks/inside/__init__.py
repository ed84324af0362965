"""Code that needs Django. `Site.call` runs it in a process with that site's settings."""
