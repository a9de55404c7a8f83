"""The learning rules, and the phases that apply them."""
