"""Are the subjects whole and their histories lifelike, and is none of them a real one?"""
