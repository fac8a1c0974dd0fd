"""The world's tags, as numbers and as text.

Word `rank * COLUMNS + topic` is a topic's word of that rank. The best ranks are real words, and
the rest are made of syllables. The last two columns hold general words and years. The words of
places and seasons are numbered apart, after all others.
"""

from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array
from tagfield.simulator.world_places import PLACE_WORDS

_TOPICS = """
sunset,sky,clouds,sun,sunrise,evening,silhouette,orange,dusk,horizon,golden,reflection
beach,sea,ocean,sand,waves,summer,coast,island,surf,shore,palm,lighthouse
flower,macro,garden,spring,rose,plant,pink,blossom,tulip,petals,bokeh,orchid
city,street,urban,night,lights,downtown,skyline,traffic,bridge,neon,subway,New York
portrait,people,face,smile,girl,eyes,model,fashion,studio,woman,man,selfportrait
mountains,landscape,hiking,lake,valley,rocks,trail,alps,summit,waterfall,glacier,camping
bird,wildlife,animal,zoo,wings,duck,eagle,feathers,heron,owl,deer,squirrel
architecture,building,church,tower,window,castle,cathedral,old,door,stairs,ruins,München
music,concert,live,band,guitar,festival,stage,rock,singer,drums,crowd,jazz
food,dinner,cake,cooking,fruit,coffee,chocolate,restaurant,bread,café,wine,breakfast
winter,snow,ice,cold,frost,christmas,ski,white,frozen,fog,january,snowman
family,wedding,party,friends,baby,birthday,kids,bride,love,dance,home,celebration
cat,dog,pet,cute,puppy,kitten,fur,paws,sleeping,play,tabby,terrier
car,train,vintage,railway,classic,race,truck,motorcycle,engine,station,airplane,bus
forest,tree,autumn,leaves,nature,river,woods,moss,park,mushroom,path,mist
art,graffiti,streetart,museum,painting,sculpture,abstract,mural,design,texture,pattern,gallery
japan,tokyo,temple,asia,東京,kyoto,shrine,market,lantern,china,日本,thailand
football,sport,match,running,cycling,team,stadium,marathon,baseball,goal,tennis,fans
italy,europe,paris,france,london,rome,spain,venice,España,berlin,Москва,lisbon
boat,harbour,water,sailing,ship,fishing,pier,canal,ferry,marina,dock,yacht
"""
_GENERAL = "travel,canon,nikon,blue,light,green,red,Black and White,holiday,color,film,geotagged"
FIRST_YEAR = 2004

_columns = [line.split(",") for line in (*_TOPICS.strip().splitlines(), _GENERAL)]
REAL_RANKS = len(_columns[0])
_columns.append([str(FIRST_YEAR + rank) for rank in range(REAL_RANKS)])
COLUMNS = len(_columns)
TOPICS, GENERAL, YEARS = COLUMNS - 2, COLUMNS - 2, COLUMNS - 1

_REAL_WORDS = pa.array([word for rank in zip(*_columns, strict=True) for word in rank])
_SYLLABLES = ["".join(letters) for letters in product("bdfgjklmnprstvz", "aiou")]
_ADJECTIVES = pa.array(
    [
        "old",
        "new",
        "little",
        "big",
        "quiet",
        "wild",
        "early",
        "late",
        "bright",
        "dark",
        "misty",
        "sunny",
        "rainy",
        "windy",
        "hidden",
        "lonely",
        "northern",
        "southern",
        "eastern",
        "western",
        "silver",
        "purple",
        "yellow",
        "giant",
        "tiny",
        "distant",
        "first",
        "last",
    ]
)
ONE_MACHINE_TAG_IN = 151
FIRST_SEASON = 2**30
FIRST_PLACE = FIRST_SEASON + 4
_LAST_WORDS = pa.concat_arrays([pa.array(["winter", "spring", "summer", "autumn"]), PLACE_WORDS])


def made_up_words(numbers: Array) -> Any:
    """A different word of three or more syllables for each number."""
    base, syllables = len(_SYLLABLES), pa.array([*_SYLLABLES, ""])
    rest = numbers + base**2
    parts: list[Any] = []
    while not parts or rest.any():
        parts.append(syllables.take(np.where(rest > 0, rest % base, base)))
        rest = rest // base
    return pc.binary_join_element_wise(*parts, "")


def _phrases(words: Array) -> Any:
    """An adjective and a real word of the same topic. Distant ranks share a phrase."""
    adjective, rank = np.divmod(words // COLUMNS, REAL_RANKS)
    nouns = _REAL_WORDS.take(rank * COLUMNS + words % COLUMNS % TOPICS)
    return pc.binary_join_element_wise(_ADJECTIVES.take(adjective % len(_ADJECTIVES)), nouns, " ")


def spell(words: Array, real_words: bool = False) -> Any:
    """Each word's text as an owner would type it, in an Arrow array."""
    is_machine = (words % ONE_MACHINE_TAG_IN == 0) & (words > 100 * len(_REAL_WORDS))
    machine = pc.binary_join_element_wise("upcoming:event=", pa.array(words).cast("string"), "")
    return pc.coalesce(
        _REAL_WORDS.take(pa.array(words, mask=words >= len(_REAL_WORDS))),
        _LAST_WORDS.take(pa.array(words - FIRST_SEASON, mask=words < FIRST_SEASON)),
        _phrases(words) if real_words else pc.if_else(is_machine, machine, made_up_words(words)),
    )
