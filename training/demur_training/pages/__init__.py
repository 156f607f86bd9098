"""What the HTML reports share. A page needs no network and no script."""
