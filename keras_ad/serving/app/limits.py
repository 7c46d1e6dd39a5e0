"""How much a server takes in."""

from pydantic import BaseModel, ConfigDict, Field

from keras_ad.errors import InputError

MIB = 2**20


class TooLarge(InputError):
    """An upload beyond a limit."""


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True)

    upload_mib: int = Field(default=256, description="One upload, as it is sent.")
    unpacked_mib: int = Field(default=1024, description="The same, with all compression undone.")
    files: int = Field(default=2000, description="In one upload, or in its archive.")
    queue: int = Field(default=20, description="Cases that arrive, wait or run at one time.")

    def check_upload(self, size: int) -> None:
        if size > self.upload_mib * MIB:
            raise TooLarge(
                f"The upload is over the limit of {self.upload_mib} MiB. Send only the T1 scan, "
                "or compress it."
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_mib * MIB:
            raise TooLarge(
                f"Unpacked, the upload is over the limit of {self.unpacked_mib} MiB. Send only "
                "the T1 scan."
            )

    def check_files(self, count: int) -> None:
        if count > self.files:
            raise TooLarge(
                f"The upload is over the limit of {self.files} files. Send only the T1 series."
            )
