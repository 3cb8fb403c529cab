"""The job runner: a `Training` service, and the process that it starts for each run."""
