"""Work that comes in bulk: lists of orders, folders of images, and the files that wait for a person."""
