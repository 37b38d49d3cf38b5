"""Work that comes in bulk: lists of orders, folders of images, and the files that wait for a person.

A list starts at `lists`. A folder starts at `batches` if a person sends it, or at `watching` if a camera fills it.
Either way, `matching` finds each file's smear, and `delivering` puts it there or leaves it to `held`.
"""
