"""Tables, arrays and images as people save them."""
