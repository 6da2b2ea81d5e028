"""Who does a survey's tasks: this process's threads, local processes, or a dask cluster."""
