"""One file a command. Each imports the library inside its function, so that starting is quick."""
