"""`fastrec serve`: one process watches the files, and workers answer over HTTP."""
