"""From what a user gives to the arrays that a network takes."""
