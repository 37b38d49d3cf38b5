"""HTML as a tree, so that no text can reach the page unescaped."""

from xml.etree.ElementTree import Element


def tag(name: str, /, *children: Element | str | None, **attributes: str) -> Element:
    """An element. Write `class_` for `class`, and an underscore for each hyphen in an attribute's name."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): text for key, text in attributes.items() if text})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element
