"""Only other compiled modules use this one; its .pxd file is its contract."""
