"""Texts and pictures, together called content: turning them into numbers, and judging how familiar they are.

Training uses the same classes as serving, so that what is calibrated is what is served.
"""
