"""The example data sets of `implicit`, from the same files. Reading them needs h5py."""
