"""How fast nextfix is, alone and beside the same job on other frameworks."""
