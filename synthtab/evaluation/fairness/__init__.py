"""What a fair copy evened out, and what that cost. It is shown, and never graded."""
