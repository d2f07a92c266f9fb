"""A small KB with what news needs: teams, demonyms, abbreviations and namesakes."""

import pytest

from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source

ENTITIES = """id,title,abstract,popularity
Denmark,Denmark,Denmark is a country in Europe.,900
Danes_XI,Denmark national football team,The team is a football team of Denmark.,90
Danish,Danish language,Danish is a language spoken in Denmark.,200
Danish_people,Danish people,The Danes are an ethnic group.,20
Rwanda,Rwanda,Rwanda is a country in Africa.,300
Genocide,Rwandan genocide,The genocide was a mass killing in 1994.,80
Oregon,Oregon,Oregon is a state of the United States.,800
Montana,Montana,Montana is a state of the United States.,500
England,England,England is a country in Europe.,900
O-R,O-R,O-R is a robot in a film.,1
NSW,New South Wales,New South Wales is a state of Australia.,600
.nsw,.nsw,.nsw is an internet domain.,2
Los_Angeles,Los Angeles,Los Angeles is a city in California.,700
Leeds,Leeds,Leeds is a city in England.,300
Leeds_Oregon,"Leeds, Oregon",Leeds is a town in Oregon.,2
United,Leeds United,Leeds United is a football club in England.,100
Tacoma,Tacoma,Tacoma is a city in Washington.,200
Tacoma_Tigers,Tacoma Tigers,The Tacoma Tigers are a baseball team.,60
Tacoma_Rockets,Tacoma Rockets,The Tacoma Rockets are an ice hockey team.,70
Spokane,Spokane,Spokane is a city in Washington.,200
Spokane_Indians,Spokane Indians,The Spokane Indians are a baseball team.,50
Yakima,Yakima,Yakima is a city in Washington.,90
Yakima_Bears,Yakima Bears,The Yakima Bears are a baseball team.,30
Boise,Boise,Boise is a city in Idaho.,150
Boise_Hawks,Boise Hawks,The Boise Hawks are a baseball team.,30
League,Northwest League,The Northwest League is a baseball league.,40
Cup_1998,1998 Harbour Cup,It was a football tournament.,5
John_Smith,John Smith,John Smith is a cricketer who took 300 wickets.,2
Zbigniew_Wojtczak,Zbigniew Wojtczak,Zbigniew Wojtczak is a politician.,2
"""
ALIASES = """alias,entity,count
Denmark,Denmark,80
Denmark,Danes_XI,10
Danish,Danish,60
Danish,Denmark,20
Rwandan,Rwanda,5
Rwandan,Genocide,9
OR,Oregon,10
O-R,O-R,15
nsw,NSW,4
"""
TEAMS = ["Tacoma_Tigers", "Spokane_Indians", "Yakima_Bears", "Boise_Hawks", "Tacoma_Rockets"]
GIVEN = "John Mary Peter Anna David Susan Mark Laura Paul Emma Alan Ruth Neil Jane Carl"
FAMILY = "Smith Jones Brown Taylor Evans Clark Hall Wood Green Reid King Hill Ward Cox Bell"


@pytest.fixture(scope="session")
def news_index(tmp_path_factory):
    kb, path = tmp_path_factory.mktemp("kb"), str(tmp_path_factory.mktemp("index"))
    people = [f"{given} {family}" for given in GIVEN.split() for family in FAMILY.split()][1:]
    others = "".join(f"{name},{name},{name} is an actor.,1\n" for name in people)
    # These are more like "LA" than Los Angeles is.
    others += "".join(f"La {name},La {name},It is a song.,1\n" for name in GIVEN.split())
    (kb / "entities.csv").write_text(ENTITIES + others)
    (kb / "aliases.csv").write_text(ALIASES)
    (kb / "links.csv").write_text("source,target\n" + "".join(f"League,{t}\n" for t in TEAMS))
    build_index(read_source([str(kb)]), path)
    return Index.open(path)
