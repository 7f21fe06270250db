"""The distribution of `wake`: a mixture of lines that a ship may follow, and of paces along each."""
