"""Live clients: paging through the APIs of platforms."""
