"""The endpoints, with one file and one `add_endpoints` for each group."""
