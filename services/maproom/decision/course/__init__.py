"""A class as a whole: its members live, their odds, and finishing them."""
