"""Reading images. Training, serving and the console share it, so that all three see the same picture.

Only `decoding` needs Pillow, which is in an extra.
"""
