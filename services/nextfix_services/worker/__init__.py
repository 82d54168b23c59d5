"""One process of `nextfix run`: which services it holds, and all that goes on around them."""
