"""Read and write tables, with one module per format."""
