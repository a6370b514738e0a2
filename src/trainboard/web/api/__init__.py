"""The JSON API. Every handler checks the visitor's rights before it uses the dashboard's."""
