"""What shows the product and its maths at work: the demo, eigenfaces, colour segments."""
