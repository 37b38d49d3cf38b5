from django.urls.converters import IntConverter


class Id(IntConverter):
    """`<id:…>` in a URL: a number that the database can hold."""

    regex = "[0-9]{1,18}"
