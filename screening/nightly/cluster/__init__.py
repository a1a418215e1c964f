"""A run on several machines, through Dask. See docs/cluster.md."""
