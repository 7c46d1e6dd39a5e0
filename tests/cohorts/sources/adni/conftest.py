import pytest
from invented.ida import write_image, write_tables


@pytest.fixture
def t1(tmp_path):
    """Writes an image of 999_S_9001, who has a CDR in each phase."""
    write_tables(
        tmp_path,
        CDR="""PHASE,PTID,RID,VISCODE,VISDATE,CDGLOBAL
            ADNI1,999_S_9001,9001,sc,2006-03-08,0.5
            ADNI2,999_S_9001,9001,v06,2012-03-08,1
            ADNI3,999_S_9001,9001,init,2018-03-08,2""",
    )

    def write(image=1, description="MPRAGE", date="2006-03-15", **options):
        return write_image(tmp_path / "ADNI", "999_S_9001", description, date, image, **options)

    return write
