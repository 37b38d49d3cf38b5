"""The file store in an S3 bucket. Objects get no ACL and no link: they are read only through the portal."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.utils._os import safe_join
from storages.backends.s3 import S3Storage

from wbcportal.audit import checkpoints

BUFFER = 1 << 18


class Bucket(S3Storage):
    """Like the store on a disk, it fails with OSError, and saving under a name replaces that file."""

    def __init__(self, url: str, access_key: str, secret_key: str, region: str) -> None:
        parts = urlsplit(url)
        bucket, _, prefix = parts.path.strip("/").partition("/")
        super().__init__(
            endpoint_url=f"{parts.scheme}://{parts.netloc}",
            bucket_name=bucket,
            location=prefix,
            # With these given, boto looks for nothing else, such as a cloud's metadata service.
            access_key=access_key,
            secret_key=secret_key,
            region_name=region,
            security_token=None,
            session_profile=None,
            client_config=Config(
                defaults_mode="legacy",
                s3={"addressing_style": "path"},
                connect_timeout=3,
                read_timeout=30,
                retries={"mode": "standard", "total_max_attempts": 3},
                request_checksum_calculation="when_required",  # not every store knows the newer checksums
                response_checksum_validation="when_required",
            ),
        )

    def _open(self, name: str, mode: str = "rb") -> File:
        """django-storages would fetch a whole slide into memory, to read one tile of it."""
        with _as_os_errors():
            return File(io.BufferedReader(_Ranges(self.bucket.Object(self._normalize_name(name))), BUFFER), name)

    def _normalize_name(self, name: str) -> str:
        safe_join("/store", name)  # refuses a name that leads out of it, with the error that a disk's store raises
        return super()._normalize_name(name)

    def _save(self, name: str, content: File) -> str:
        with _as_os_errors():
            if name.startswith(f"{checkpoints.FOLDER}/"):  # the store itself refuses to replace a checkpoint
                return self._add(name, content)
            return super()._save(name, content)

    def _add(self, name: str, content: File) -> str:
        try:
            self.bucket.Object(self._normalize_name(name)).put(Body=b"".join(content.chunks()), IfNoneMatch="*")
        except ClientError as error:  # another process was first, and its name stands for the same content
            if error.response["Error"].get("Code") not in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise
        return name

    def delete(self, name: str) -> None:
        with _as_os_errors():
            super().delete(name)

    def exists(self, name: str) -> bool:
        with _as_os_errors():
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _as_os_errors():
            return super().listdir(name)

    def size(self, name: str) -> int:
        with _as_os_errors():
            return super().size(name)

    def inventory(self, prefix: str) -> Iterator[tuple[str, int, float]]:
        """The name, size and time of each file, a thousand to a request."""
        root = f"{self.location}/" if self.location else ""
        with _as_os_errors():
            for each in self.bucket.objects.filter(Prefix=root + prefix):
                if not each.key.endswith("/"):
                    yield each.key.removeprefix(root), each.size, each.last_modified.timestamp()


class _Ranges(io.RawIOBase):
    """Fetches only what is read."""

    def __init__(self, stored: Any) -> None:
        self.stored, self.size, self.at = stored, stored.content_length, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._fetch(self.size)

    def _fetch(self, most: int) -> bytes:
        if (end := min(self.at + most, self.size)) <= self.at:
            return b""
        with _as_os_errors():
            data = self.stored.get(Range=f"bytes={self.at}-{end - 1}")["Body"].read()
        self.at += len(data)
        return data


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if (code := error.response["Error"].get("Code")) in ("404", "NoSuchKey"):
            raise FileNotFoundError(errno.ENOENT, "The S3 store has no such file") from error
        raise OSError(errno.EIO, f"The S3 store refused the request ({code})") from error
    except (BotoCoreError, Boto3Error) as error:
        raise OSError(errno.EIO, f"The S3 store cannot be reached ({type(error).__name__})") from error
