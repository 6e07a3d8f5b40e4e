"""Known given names, and which are short for which. All are in lower case and without accents."""

from functools import cache
from itertools import combinations

from nicknames import NickNamer

# Common names that the English list of ``nicknames`` lacks.
_MORE = """
aaliyah abdul abdullah achim adriana ahmad ahmed aiden aisha akiko akira alain alberto alejandra alejandro
aleksandr aleksey alessandra alessandro alexei alexis ali alicia alina amir amit amy ana anastasia andre
andrea andreas andrei andrey andrzej angel angela anil anja anke annika antje antoine antonio arjun arturo
astrid aurelie ava axel ayse beate beatriz benoit bernd bettina bianca birgit bjorn boris brandon brenda brian
brigitte brittany brooke bruno camille carla carlo carlos carmen carsten chiara chloe christa christiane
christoph christophe claudia claudio connor craig cristina dagmar daniela darren davide deepak denise dennis
detlef didier diego dieter dirk dmitri dmitriy dmitry dominique donna dylan eduardo ekaterina elena elke
emilie emre enrique eric erik erika erin ethan eva fabio fatima fatma federica federico felipe fernanda
fernando florian francesca francesco francisco francois francoise franz friedrich gabriele gary gerard gerd
gerhard giorgio giovanni gisela giulia giuseppe gudrun guillaume gunter gunther guenter gustavo hailey hans
harald hassan heather heidi heike heinrich heinz helga helmut hendrik henk henri hildegard hiroshi holger
holly horst hugo hussein ian ibrahim igor ilse ines inge ingeborg ingrid irina isabelle isla ivan jacques jan
jana jason javier jens jeroen jesus joachim joao joerg johan johann johannes jorg jorge jose josef juan juana
juergen julie julien jurgen jutta kai karen karin karl katarzyna katja katrin kayla keith kelly kenji kerstin
kevin khalid kimberly klaus krzysztof kurt kyle lachlan lars laura lauren laurent leonie liam linda lisa logan
lorenzo lori lothar luca lucas lucia luigi luis luisa luiz lukas maarten manfred manuel manuela marc marcel
marco marcos maria mariana marie marina mario marion markus marta martina mason mateo mathieu matteo matthias
megan mehmet mia michel miguel mikhail mohamed mohammad mohammed monika monique muhammad mustafa nadia natalia
natalya nathalie nicolas nicole nikolai nikolay nils noah norbert oleg olga olivier omar pablo paola paolo
pascal patrice paula paulo pavel pedro petra philippe pierre pieter pietro pilar piotr pooja priya rafael
rahul rainer raj rajesh ralf ramon raul ravi renate ricardo roberto rodrigo rolf rosa ruth ryan sabine
salvatore sanjay santiago sara scott sean sebastien sergei sergey sergio sharon silke silvia simone sofia
sophie stefan stefanie stefano stephane sunil susanne sven svetlana sylvie takashi tanja tanya tatiana tatyana
thierry thorsten tiffany todd tomasz torsten travis tyler udo ulrich ulrike ursula ute uwe valentina valerie
veronique vijay viktor vincenzo vladimir volker waltraud wei werner wilhelm willem wim wolfgang xavier yan
yasmin yuki yulia yuri yusuf yves zoe
"""
# Short forms in other languages, after the name that they stand for. Comparison itself finds a name's beginning.
_SHORT_FORMS = """
johannes hans hannes, johann hans, josef sepp jupp, joachim achim jochen, friedrich fritz,
heinrich heinz heiner, wolfgang wolf, bernhard bernd, gerhard gerd, nikolaus klaus, wilhelm willi, ulrich uli,
ulrike uli rike, gabriele gabi, sebastian basti, matthias matze, andreas andi, michael michi,
katharina kathi kati kathe, susanne susi, stefanie steffi, margarete grete gretel, elisabeth lisa else sissi,
gertrud trude, magdalena lena, christina tina, barbara barbel, jose pepe, josefa pepa,
francisco paco pancho curro, francisca paca paquita, manuel manolo manu, ignacio nacho, enrique quique kike,
jesus chus chucho, dolores lola loli, concepcion concha conchita, rosario charo, mercedes merche,
guadalupe lupe, eduardo lalo edu, guillermo memo, alberto beto, roberto beto, antonio toni tono tonino,
isabel isa, alejandro alex jandro, fernando nando, javier javi, joaquin ximo quim, montserrat montse,
consuelo chelo, ramon moncho, giuseppe beppe peppe pino, giovanni gianni nanni, luigi gigi gino,
salvatore toto turi, vincenzo enzo, domenico mimmo, francesco franco checco, alessandro sandro,
alessandra sandra, giuseppina giusy pina, raffaele lello, filippo pippo, jose ze zeca, francisco chico,
joao joaozinho, sebastiao tiao, marguerite margot, francois fanch, genevieve ginette, emmanuel manu,
emmanuelle manu, sebastien seb, frederic fred, jacques jacquot, pierre pierrot, jean jeannot,
johannes jan joop, cornelis kees cor, hendrik henk, willem wim, gerardus gerard gerrit, petrus piet,
jacobus koos jaap, theodorus theo, antonius ton toon, johanna hanneke joke, catharina karin trijntje,
wilhelmina mien wilma, aleksandr sasha shura sanya, aleksandra sasha shura ola, aleksey lesha alesha,
dmitriy dima mitya, mikhail misha, nikolay kolya, vladimir vova volodya, ivan vanya, pavel pasha,
sergey serezha, evgeniy zhenya, konstantin kostya, mariya masha, ekaterina katya, natalya natasha,
anastasiya nastya, elena lena, olga olya, tatyana tanya, darya dasha, katarzyna kasia, malgorzata gosia,
joanna asia, barbara basia, jakub kuba, tomasz tomek, piotr piotrek, wojciech wojtek, lars lasse, nils nisse,
karl kalle, olof olle, jan honza, josef pepa, istvan pista, laszlo laci, erzsebet erzsi
"""


@cache
def given_names() -> frozenset[str]:
    """The known names, with their nicknames."""
    return frozenset([*_MORE.split(), *(name for pair in nicknames() for name in pair)])


@cache
def nicknames() -> list[tuple[str, str]]:
    """Pairs of names that one person may go by: a name and its nickname, or two nicknames of one name."""
    short = {name: set(some) for name, some in NickNamer().nickname_lookup.items()}
    for name, *some in map(str.split, _SHORT_FORMS.split(",")):
        short.setdefault(name, set()).update(some)
    pairs = {(name, nickname) for name, some in short.items() for nickname in some}
    return sorted(pairs.union(*(combinations(sorted(some - short.keys()), 2) for some in short.values())))
