import pytest

from tagfield.db.overview import sampled_fields

KEYS = [1, 2, 3, 4, 6, 7, 11, 12, 6 * 10**12, 6 * 10**12 + 1]


@pytest.mark.parametrize("stride", [1, 3])
def test_the_sample_takes_each_multiple_of_the_stride_whatever_the_gaps(db, stride):
    assert not [*sampled_fields(db, stride)]
    with db.writing():
        db.execute("INSERT INTO users (user_id) VALUES ('ann')")
        for key in KEYS:
            db.execute(
                "INSERT INTO photos (id, photo_id, user_id, taken) VALUES (?1, ?1, 'ann', ?1)",
                (key,),
            )
    sampled = [taken for _, _, taken, _ in sampled_fields(db, stride)]
    assert sampled == [key for key in KEYS if key % stride == 0]
