"""The published algorithms: the variants of SNGP and the tree GP baseline, with the study that compares them."""
