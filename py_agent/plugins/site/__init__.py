"""The `Site` plugin. Only a site that uses it ships this package."""
