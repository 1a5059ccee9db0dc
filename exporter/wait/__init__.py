"""`wait`: follows a release to its result, from the same status document as everything else."""
