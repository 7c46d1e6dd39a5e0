"""Tiny DICOM series that dcm2niix can convert."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

# By slice, row and column: towards the top, the back and the left.
VOXELS = np.random.default_rng(0).integers(1, 1000, (6, 10, 12)).astype(np.uint16)


def write_series(folder, names="{:03}.dcm", study=None, **fields):
    """Series with the same `study` and PatientID are one visit. Otherwise the folder is one."""
    folder.mkdir(parents=True, exist_ok=True)
    visit = [str(study or folder), fields.get("PatientID", "")]
    shared = {
        "SOPClassUID": MRImageStorage,
        "StudyInstanceUID": generate_uid(entropy_srcs=visit),
        "SeriesInstanceUID": generate_uid(),
        "Modality": "MR",
        "SeriesDescription": "MPRAGE",
        "SeriesNumber": 2,
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [1, 1],
        "SliceThickness": 2,
    }
    for number, pixels in enumerate(VOXELS, start=1):
        image = Dataset()
        image.update(shared | fields)
        image.InstanceNumber, image.ImagePositionPatient = number, [0, 0, 2 * number]
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        image.save_as(folder / names.format(number), enforce_file_format=True)
    return folder
