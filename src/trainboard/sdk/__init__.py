"""The Python client: async functions on a `connection.Cluster`. The command line is a thin front on them."""
