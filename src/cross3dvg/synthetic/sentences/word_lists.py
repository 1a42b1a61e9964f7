"""What people call things. A line is: words = labels surely so called ~ labels that might be."""

NAMES = """
chair = chair, office chair, armchair, folded chair, sofa chair, dining chair ~ seat, stack of chairs
office chair, desk chair, swivel chair, computer chair, rolling chair, task chair = office chair ~ chair
armchair, arm chair, easy chair, lounge chair, club chair, comfy chair = armchair, sofa chair ~ chair, couch
couch, sofa, settee = couch, sofa, futon, sofa bed ~ sofa chair
stool = stool, step stool ~ footstool, ottoman, seat
ottoman, footstool, pouf, footrest, pouffe, hassock = ottoman, footstool, footrest ~ stool, seat
bench = bench, piano bench ~ seat
table = table, coffee table, end table, dining table, round table, side table ~ desk, nightstand, folded table
coffee table, couch table, low table, sofa table = coffee table ~ table, end table
end table, side table, little table = end table, side table ~ table, nightstand, coffee table
dining table, dinner table, kitchen table = dining table ~ table, round table
desk, work desk, writing desk, workstation, work table = desk ~ table
nightstand, night stand, bedside table, night table, bedside cabinet = nightstand ~ end table
bed = bed, loft bed, bunk bed ~ mattress, futon, sofa bed
pillow, cushion = pillow, pillows, cushion, couch cushions
blanket, throw, duvet, quilt, comforter = blanket ~ cloth
cabinet, cupboard = cabinet, cabinets, kitchen cabinet, kitchen cabinets, bathroom cabinet, wardrobe cabinet \
~ file cabinet, bathroom vanity, dresser, wardrobe closet, tv stand, cabinet door, cabinet doors
kitchen cabinet, kitchen cupboard, kitchen unit = kitchen cabinet, kitchen cabinets ~ cabinet, cabinets
file cabinet, filing cabinet, drawer unit, office cabinet = file cabinet ~ cabinet, dresser, drawer
dresser, chest of drawers, commode, bureau, set of drawers, sideboard = dresser ~ cabinet, drawer, chest, nightstand
wardrobe, closet, armoire, clothes cupboard = wardrobe closet, wardrobe cabinet, wardrobe, closet \
~ cabinet, closet door, closet doors, closet wall, closet walls
shelf, shelving unit, shelves, shelving, rack = shelf, bookshelf, bookshelves ~ rack, storage organizer, ledge, stand
bookshelf, bookcase, book shelf, book case = bookshelf, bookshelves ~ shelf, books
tv stand, tv cabinet, media console, tv unit, entertainment center = tv stand ~ cabinet, stand, dresser
counter, countertop, worktop, work surface = counter, kitchen counter, bathroom counter \
~ kitchen island, breakfast bar, bathroom vanity
bathroom vanity, vanity, sink cabinet, vanity unit, washstand = bathroom vanity ~ bathroom cabinet, cabinet
trash can, bin, garbage can, trash bin, wastebasket, rubbish bin, waste bin, dustbin, garbage bin, trashcan, \
wastepaper basket = trash can, trash bin ~ recycling bin, bin, compost bin, bucket
recycling bin, recycle bin, recycling can, bin = recycling bin ~ trash can, trash bin, bin
tv, television, telly, tv set, flat screen, tv screen = tv ~ monitor, screen
monitor, computer screen, display, computer monitor, screen = monitor ~ tv, laptop, screen
computer tower, pc, computer, desktop computer, computer case = computer tower ~ monitor, laptop
laptop, notebook computer, laptop computer = laptop
keyboard, computer keyboard = keyboard ~ keyboard piano
telephone, phone, landline, desk phone = telephone
printer = printer ~ copier, scanner
copier, photocopier, copy machine, xerox machine = copier ~ printer, scanner, machine
speaker, loudspeaker = speaker
refrigerator, fridge, icebox = refrigerator, mini fridge
mini fridge, small fridge, minibar = mini fridge ~ refrigerator
stove, cooker, hob, range, cooktop, stovetop = stove ~ oven
oven = oven ~ stove, toaster oven, microwave
microwave, microwave oven = microwave ~ toaster oven
range hood, extractor hood, cooker hood, exhaust hood = range hood ~ vent
coffee maker, coffee machine, espresso machine = coffee maker ~ coffee kettle
kettle, tea kettle, electric kettle = kettle, coffee kettle ~ water pitcher, coffee maker, pitcher
toaster = toaster ~ toaster oven
dishwasher, dish washer = dishwasher
washing machine, washer, laundry machine = washing machine, washing machines ~ clothes dryer
clothes dryer, dryer, tumble dryer = clothes dryer ~ washing machine, washing machines
sink, basin, washbasin, wash basin = sink ~ bathroom vanity
toilet, loo, wc, lavatory, toilet bowl = toilet ~ urinal
bathtub, tub, bath, bath tub = bathtub ~ shower
shower, shower stall, shower cubicle = shower ~ shower walls, shower wall, shower door, shower floor, bathtub, \
shower curtain, shower head
toilet paper, toilet roll, loo roll, roll of toilet paper, toilet tissue = toilet paper, toilet paper rolls \
~ toilet paper dispenser, toilet paper holder, paper towel roll
towel, bath towel, hand towel = towel, towels ~ cloth, paper towel roll
paper towel dispenser, towel dispenser = paper towel dispenser ~ paper towel roll, hand dryer
soap dispenser, hand soap = soap dispenser ~ soap, soap bottle, soap dish, soap bar
grab bar, handrail, rail, railing = grab bar, handicap bar, hand rail, handrail, rail, stair rail, railing ~ bar, rod
mirror, looking glass = mirror, mirror doors
radiator, heater, heating unit = radiator, heater ~ vent, boiler
lamp, light, light fixture = lamp, table lamp, wall lamp, desk lamp, floor lamp ~ light, ceiling light, lamp base, \
studio light
ceiling light, ceiling lamp, overhead light = ceiling light ~ light, lamp
light switch, switch = light switch ~ power outlet, thermostat
power outlet, socket, outlet, wall socket = power outlet ~ light switch, power strip
fan, ventilator = fan, ceiling fan
door = door, doors, closet door, closet doors, bathroom stall door, shower door, sliding door ~ doorframe, mirror doors
doorframe, door frame, doorway = doorframe ~ door, doors
window = window ~ windowsill, blinds
windowsill, window sill, window ledge, sill = windowsill ~ ledge, window
curtain, drape, curtains, drapes = curtain, curtains ~ shower curtain, blinds
shower curtain, curtain = shower curtain ~ curtain, curtains
blinds, window blind, shades = blinds ~ curtain, curtains, window
picture, painting, photo, artwork, picture frame, poster, framed picture, wall art, print = picture, pictures, \
painting, poster ~ decoration, wall hanging, sign, calendar, hanging
whiteboard, white board, dry erase board, marker board, board = whiteboard ~ board, blackboard, bulletin board
blackboard, chalkboard, chalk board, board = blackboard ~ board, whiteboard, bulletin board
bulletin board, notice board, pinboard, cork board = bulletin board ~ board, whiteboard
plant, houseplant, potted plant, pot plant, indoor plant = plant, potted plant ~ flowerpot, vase, pot, decoration
rug, carpet, mat, floor mat = rug, carpet, mat
box, carton, cardboard box = box, boxes ~ storage box, storage bin, storage container, container, crate, case, cardboard
storage bin, storage box, container, tote, plastic box = storage bin, storage container, storage box, plastic bin \
~ box, boxes, container, bin, crate, basket
laundry basket, hamper, laundry hamper, clothes basket = laundry hamper, laundry basket, hamper ~ basket, laundry bag
basket = basket, laundry basket ~ laundry hamper, hamper
backpack, rucksack, book bag, school bag, knapsack = backpack ~ bag, messenger bag
bag = bag, paper bag, duffel bag, grocery bag, messenger bag ~ backpack, purse, suitcase
purse, handbag = purse ~ bag
suitcase, luggage, travel case = suitcase, luggage ~ duffel bag, bag, case
clothes, clothing, laundry, pile of clothes, garments = clothes, clothing ~ jacket, shirt, shorts, coat, cloth, bathrobe
jacket, coat = jacket, coat ~ clothes, clothing
shoes, pair of shoes, footwear, sneakers = shoes, shoe ~ slippers, flip flops
book, books = book, books ~ magazine, music book, binders, bookshelf
bottle = bottle, water bottle, spray bottle, soap bottle, shampoo bottle ~ thermos, shampoo, jar
cup, mug = cup, mug ~ stack of cups, thermos
paper, papers, documents, paperwork = paper, papers ~ mail, envelope
stairs, staircase, steps, stairway = stairs, staircase, stair ~ step
column, pillar, post = column, pillar
bicycle, bike = bicycle ~ exercise machine
piano = piano, keyboard piano
guitar = guitar ~ guitar case
vacuum cleaner, vacuum, hoover = vacuum cleaner
stuffed animal, teddy bear, plush toy, soft toy, cuddly toy = stuffed animal, teddy bear, bear ~ doll
clock = clock, alarm clock
water cooler, water dispenser = water cooler ~ water fountain
cart, trolley = cart ~ dolly
bucket, pail = bucket
dumbbell, weight, hand weight = dumbbell, dumbell
coat rack, coat stand, hat stand = coat rack ~ rack, stand
remote, remote control = remote ~ controller
scale, weighing scale, bathroom scale = scale
ladder, stepladder = ladder, folded ladder ~ step stool
divider, partition, room divider = divider
bathroom stall, toilet cubicle, stall = bathroom stall ~ bathroom stall door
person, human = person
"""

_SEATS = "chair, office chair, armchair, sofa chair, couch, stool, bench, seat, futon ~ ottoman, bed, piano bench"
_LIGHTS = "lamp, table lamp, wall lamp, desk lamp, floor lamp, light, ceiling light ~ lamp base, studio light"

BROADER_NAMES = f"""
seat, seating = {_SEATS}
appliance, home appliance = refrigerator, mini fridge, stove, oven, microwave, dishwasher, washing machine, \
clothes dryer, coffee maker, toaster, toaster oven, kettle ~ range hood, coffee kettle, fan, vacuum cleaner, tv, \
water cooler, rice cooker, washing machines, printer, copier
device, electronic device, gadget = tv, monitor, laptop, computer tower, printer, copier, telephone, speaker, \
projector ~ keyboard, mouse, microwave, alarm clock, machine, scanner, remote, fan, coffee maker
storage unit, storage furniture = cabinet, cabinets, dresser, shelf, bookshelf, wardrobe closet, wardrobe cabinet, \
file cabinet, kitchen cabinet, kitchen cabinets ~ nightstand, closet, tv stand, bathroom vanity, bathroom cabinet, \
storage bin, storage container, storage organizer, bookshelves
container, receptacle = box, storage bin, storage container, container, basket, bucket, bin, crate, trash can \
~ recycling bin, trash bin, laundry hamper, laundry basket, bag, bottle, boxes, jar, cup
screen, display = tv, monitor, projector screen, screen ~ laptop
instrument, musical instrument = guitar, piano, keyboard piano ~ guitar case
decoration, ornament, piece of decor = picture, painting, poster, decoration, vase, wall hanging \
~ plant, potted plant, candle, mirror, clock, pictures
light source, lighting = {_LIGHTS}, window
plumbing fixture = sink, toilet, bathtub, shower ~ bathroom vanity, shower head, urinal
exercise equipment, gym equipment = treadmill, exercise machine, elliptical machine, dumbbell, dumbell ~ bicycle, ball
window covering, window treatment = curtain, curtains, blinds ~ shower curtain
kitchen appliance, appliance = refrigerator, mini fridge, stove, oven, microwave, dishwasher, coffee maker, toaster, \
toaster oven, kettle, coffee kettle ~ range hood, rice cooker, water cooler, washing machine, clothes dryer, \
washing machines, fan, vacuum cleaner, tv, printer, copier
machine, electrical appliance = washing machine, washing machines, clothes dryer, dishwasher, copier, printer, \
coffee maker, machine, vending machine, sewing machine ~ microwave, refrigerator, mini fridge, stove, oven, toaster, \
exercise machine, treadmill, elliptical machine, computer tower, water cooler, vacuum cleaner, fan, tv
piece of furniture, furniture, item of furniture = chair, office chair, armchair, sofa chair, couch, stool, bench, \
table, desk, coffee table, end table, dining table, bed, nightstand, dresser, cabinet, shelf, bookshelf, ottoman, \
wardrobe closet, wardrobe cabinet, tv stand, file cabinet ~ cabinets, kitchen cabinet, kitchen cabinets, seat, \
bookshelves, bathroom vanity, counter, round table, futon, closet, piano, lamp, stand, bathroom cabinet
electronics, piece of electronics, piece of technology = tv, monitor, laptop, computer tower, printer, speaker, \
telephone, keyboard, projector ~ mouse, copier, remote, microwave, alarm clock, headphones, scanner
office equipment, office machine = printer, copier, scanner, paper cutter ~ monitor, computer tower, telephone, laptop
surface, flat surface, tabletop = table, desk, counter, kitchen counter, coffee table, end table, dining table, \
round table ~ nightstand, dresser, shelf, bathroom counter, tv stand, bench, cabinet, bathroom vanity, ledge
bedding, bed linen = pillow, pillows, blanket ~ cushion, bed, mattress
textile, fabric item, piece of fabric = curtain, curtains, towel, blanket, clothes, clothing, shower curtain, cloth \
~ pillow, rug, carpet, mat, jacket, cushion
garment, piece of clothing, apparel = jacket, coat, clothes, clothing, shirt, shorts, bathrobe ~ hat, shoes, shoe
baggage, carrier = backpack, suitcase, bag, luggage, duffel bag, purse ~ paper bag, case, guitar case
art, piece of art, wall decoration = picture, pictures, painting, poster, wall hanging ~ decoration, mirror, clock, sign
greenery, foliage, vegetation, flowers = plant, potted plant ~ flowerpot, vase
entrance, exit, way out, entryway = door, doors, doorframe ~ closet door, closet doors, sliding door, stairs
bathroom fixture = sink, toilet, bathtub, shower ~ bathroom vanity, mirror, urinal, shower walls, shower head
dish, tableware, crockery, kitchenware = plate, bowl, cup, mug ~ tray, pot, cooking pot, kettle, water pitcher
toiletry, hygiene product = soap, soap bottle, shampoo bottle, toothbrush, toilet paper ~ soap dispenser, soap dish, \
bottle, tissue box
cleaning tool, cleaning equipment = broom, vacuum cleaner, swiffer, dustpan, toilet brush, mop ~ plunger, bucket
toy, plaything = stuffed animal, teddy bear, ball, doll, nerf gun ~ block, foosball table, controller
reading material, literature = book, books, magazine ~ paper, papers, bookshelf, music book
waste container, waste receptacle = trash can, trash bin, recycling bin, compost bin ~ bin, bucket
heat source, heating = radiator, heater, fireplace ~ stove, oven, vent, thermostat
floor covering = rug, carpet, mat
safety equipment, safety device = fire extinguisher, fire alarm, smoke detector ~ handicap bar, grab bar
dispenser = soap dispenser, paper towel dispenser, toilet paper dispenser, toilet seat cover dispenser ~ water cooler
vehicle, means of transport = bicycle ~ cart, hoverboard
"""

USES = f"""
sit on, sit in, @sit, @sit down, @take a seat, @rest my legs = {_SEATS}
sleep on, sleep in, @sleep, @go to bed, @spend the night = bed, loft bed, bunk bed ~ couch, futon, mattress, sofa bed
lie on, @lie down, @take a nap, @stretch out = bed, couch, futon, loft bed ~ mattress, sofa bed, bench
wash my hands in, @wash my hands, @wash up, @get tap water, @brush my teeth, @rinse a cup = sink ~ bathroom vanity
wash dishes in, @do the dishes, @put dirty plates = sink, dishwasher ~ dish rack
bathe in, @take a bath, @take a shower, @wash my hair = bathtub, shower ~ shower walls, shower curtain, shower door
@pee, @relieve myself, @go to the bathroom = toilet ~ urinal, bathroom stall
dry my hands with, dry off with, @dry my hands = towel, towels, paper towel dispenser, hand dryer ~ paper towel roll
throw trash in, put rubbish in, @throw this away, @put the garbage, @get rid of waste, @toss a wrapper \
= trash can, trash bin ~ recycling bin, bin, compost bin
keep food cold, keep drinks cool, @chill a drink, @put the milk, @get a cold drink, @store leftovers \
= refrigerator, mini fridge ~ water cooler, vending machine
cook on, cook with, @cook, @boil pasta, @fry an egg, @make dinner = stove ~ oven, microwave, toaster oven, rice cooker
heat up food, warm my lunch in, @reheat a meal = microwave, oven, toaster oven, stove ~ toaster
make coffee with, @brew coffee, @get a coffee = coffee maker ~ coffee kettle, kettle
drink from, drink out of = cup, mug, bottle, water bottle ~ water fountain, water cooler, thermos, water pitcher
work at, write on, study at, @work, @do homework, @put my laptop = desk, table ~ dining table, round table, counter, \
whiteboard, coffee table
eat at, @eat, @have dinner, @set down a plate = table, dining table, round table ~ desk, coffee table, counter, \
kitchen counter, breakfast bar
watch, watch a movie on, @watch the news, @watch a film = tv ~ monitor, laptop, projector screen
type on, type with = keyboard, laptop
read = book, books, magazine ~ paper, papers, bookshelf, bookshelves
keep books on, @put my books, @shelve a book = bookshelf, bookshelves, shelf
keep clothes in, @put my clothes away, @store shirts = wardrobe closet, wardrobe cabinet, closet, dresser, wardrobe \
~ cabinet, laundry hamper, laundry basket, closet doors, closet door, closet rod
put dirty clothes in, @put my laundry = laundry hamper, laundry basket, hamper ~ washing machine, basket, laundry bag
wash clothes in, @do the laundry = washing machine, washing machines ~ clothes dryer
hang my coat on, @hang a jacket = coat rack ~ wardrobe closet, wardrobe cabinet, closet, closet rod, clothes hanger
light the room, read by, brighten the room, see in the dark with = {_LIGHTS}, light switch, window
see myself in, check my hair in, @see my reflection, @look at my face = mirror, mirror doors
look outside through, let fresh air in, @look outside, @get some daylight = window ~ blinds, curtain
leave the room through, @get out, @exit the room, @come in = door, doors ~ doorframe, sliding door
block the sunlight, cover the window = curtain, curtains, blinds
heat the room, keep the room warm, @warm up = radiator, heater, fireplace ~ thermostat, blanket
cool down with, move the air = fan, ceiling fan ~ air conditioner, vent
rest my head on = pillow, pillows, cushion ~ couch cushions
put my feet on, @put my feet up = ottoman, footstool, footrest ~ stool, coffee table
cover myself with = blanket ~ towel
print with, @print a document, @make copies = printer, copier ~ scanner
make a call with, @call someone = telephone
tell the time, @check the time = clock, alarm clock
play music on, make music with = guitar, piano, keyboard piano ~ speaker
carry my things in, pack for a trip = backpack, bag, suitcase, duffel bag, luggage ~ purse, box, messenger bag
draw a diagram on, write on with a marker, @sketch ideas for the team = whiteboard ~ blackboard, board
water = plant, potted plant ~ flowerpot
put out a fire = fire extinguisher
wear on my feet = shoes, shoe, slippers, flip flops
clean the floor with = vacuum cleaner, broom, swiffer ~ dustpan, mop
ride = bicycle ~ hoverboard, exercise machine
store things in, keep things in, put things away in, organize my belongings = cabinet, cabinets, dresser, shelf, \
wardrobe closet, wardrobe cabinet, kitchen cabinet, kitchen cabinets, storage bin, storage container \
~ box, bookshelf, closet, nightstand, file cabinet, bathroom cabinet, bathroom vanity, basket, tv stand, container
keep plates in, store dishes in, @put the cups away, @keep pots and pans = kitchen cabinet, kitchen cabinets \
~ cabinet, cabinets, dish rack, shelf, dishwasher
file documents in, @keep paperwork, @store files = file cabinet ~ cabinet, shelf, box, desk, bookshelf
prepare food on, @chop vegetables = kitchen counter, counter, kitchen island, cutting board ~ table, dining table
bake in, @bake a cake, @roast a chicken = oven ~ stove, toaster oven, microwave
toast bread, @make toast = toaster, toaster oven ~ oven
boil water, @make tea = kettle, coffee kettle ~ stove, coffee maker, microwave
dry clothes in, @dry my laundry = clothes dryer ~ washing machine, washing machines, rack
recycle bottles in, @recycle paper = recycling bin ~ trash can, trash bin, bin
relax on, @relax, @lounge, @curl up with a book = couch, armchair, sofa chair, futon ~ bed, chair, ottoman
browse the web, check my email on, @use the internet = laptop, monitor, computer tower ~ keyboard, tv
listen to music on, play sound = speaker, headphones ~ tv, laptop, piano, guitar
turn on the lights, switch the lights off = light switch ~ lamp
@charge my phone, @plug something in = power outlet, power strip
pin a note on, @post a notice = bulletin board ~ whiteboard, board, blackboard
climb, reach a high shelf, stand on = ladder, step stool ~ stool, stairs, chair, footstool
get to the next floor, walk up = stairs, staircase, stair ~ ladder, step
weigh myself, @check my weight = scale
exercise with, @work out = dumbbell, dumbell, treadmill, exercise machine, elliptical machine ~ bicycle, ball
blow my nose with, wipe up a spill = tissue box, paper towel roll, toilet paper, paper towel dispenser ~ towel
get soap from = soap dispenser, soap dish, soap, soap bottle
decorate the wall, admire = picture, pictures, painting, poster ~ decoration, mirror, wall hanging, clock, plant
keep things by the bed, @put my glasses at night = nightstand ~ end table, dresser, table
put my drink on, @set down my coffee = coffee table, end table, table, desk ~ nightstand, counter, kitchen counter, \
dining table, round table
wipe my feet on = mat, rug, carpet
keep warm outside, wear in the cold = jacket, coat ~ clothes, clothing, hat, blanket
"""
"""A use that starts with @ is done at a place: "somewhere to sleep". The others take a thing: "something to read"."""

PURPOSES = f"""
sitting, sitting on, seating, seating people, people to sit on = {_SEATS}
sleeping, sleeping on, lying down, resting at night = bed, loft bed, bunk bed ~ couch, futon, mattress, sofa bed
storage, storing things, storing items, holding belongings, keeping things tidy = cabinet, cabinets, dresser, shelf, \
wardrobe closet, wardrobe cabinet, kitchen cabinet, kitchen cabinets, storage bin, storage container, bookshelf, box, \
file cabinet, bathroom cabinet ~ closet, nightstand, bathroom vanity, basket, tv stand, container, bookshelves
storing clothes, hanging clothes = wardrobe closet, wardrobe cabinet, closet, wardrobe ~ dresser, cabinet, coat rack
holding books, storing books = bookshelf, bookshelves, shelf
keeping food fresh, cooling food, refrigeration, storing perishables = refrigerator, mini fridge
cooking, cooking meals, heating food = stove, oven, microwave, toaster oven ~ toaster, rice cooker
washing, washing hands, running water, washing up = sink ~ bathroom vanity, bathtub, shower, washing machine, dishwasher
bathing, showering, soaking = bathtub, shower ~ shower walls, shower curtain, shower door
laundry, washing clothes, cleaning clothes = washing machine, washing machines ~ clothes dryer, laundry hamper
drying, drying off, drying hands = towel, towels, paper towel dispenser, hand dryer ~ clothes dryer, hair dryer
trash, garbage, waste, waste disposal, throwing things away, collecting rubbish = trash can, trash bin \
~ recycling bin, bin, compost bin
lighting, illumination, providing light, lighting the room = {_LIGHTS}, window
working, studying, writing, doing work = desk, table ~ whiteboard, laptop, dining table, round table
eating, dining, meals = table, dining table, round table ~ coffee table, counter, desk, plate, bowl
placing things on, putting items on, holding objects = table, desk, coffee table, end table, shelf, counter, \
nightstand, kitchen counter, dining table, round table ~ dresser, cabinet, tv stand, bookshelf, stand
watching shows, entertainment, watching movies, displaying images = tv, monitor ~ laptop, projector screen, speaker
typing, entering text = keyboard, laptop
printing, copying, printing documents = printer, copier ~ scanner
decoration, decorating, display = picture, pictures, painting, poster, decoration, plant, potted plant, vase \
~ mirror, clock, candle, wall hanging, pillow
privacy, blocking light, shade = curtain, curtains, blinds ~ shower curtain, door, divider, bathroom stall
heating, warmth, warming the room = radiator, heater, fireplace ~ blanket, thermostat
ventilation, fresh air, daylight = window ~ fan, ceiling fan, vent, range hood
entering the room, going in and out, access = door, doors ~ doorframe, sliding door
comfort, supporting the head, cushioning = pillow, pillows, cushion ~ blanket, couch, armchair, couch cushions
carrying things, travel, travelling = backpack, bag, suitcase, luggage, duffel bag ~ purse, box, basket, cart
reflection, seeing yourself, checking your appearance = mirror, mirror doors
drinking, holding drinks, holding liquid = cup, mug, bottle, water bottle ~ water pitcher, thermos, kettle, water cooler
reading = book, books, magazine ~ paper, papers, lamp, bookshelf
telling the time = clock, alarm clock
making calls, communication = telephone ~ laptop
making music, playing music = guitar, piano, keyboard piano ~ speaker
"""
"""What a thing is for."""

TRAITS = f"""
has a backrest, has a seat and a back = chair, office chair, armchair, sofa chair, couch ~ bench, seat, futon, toilet
has wheels and swivels, rolls and spins = office chair ~ chair, cart, stool
has drawers = dresser, nightstand, file cabinet ~ desk, cabinet, kitchen cabinet, kitchen cabinets, bathroom vanity
has a screen, shows pictures, displays video = tv, monitor, laptop ~ telephone, projector screen
has keys = keyboard, piano, laptop, keyboard piano ~ telephone
has a faucet, has a tap and a drain, holds water = sink, bathtub ~ shower, toilet, bathroom vanity, bucket, bottle
has leaves, grows, is alive, needs watering = plant, potted plant ~ person, flowerpot
has pages = book, books, magazine ~ paper, papers
has a mattress, has sheets = bed, loft bed, bunk bed ~ futon, mattress
has burners, gets hot for cooking = stove, oven ~ microwave, toaster oven, toaster
has strings = guitar ~ piano, guitar case, tennis racket
has a flat top and legs = table, desk, coffee table, end table, dining table, round table ~ stool, bench, nightstand
swings open, has hinges and a handle = door, doors ~ cabinet, closet door, closet doors, refrigerator, window
is soft, is soft and fluffy, is squishy = pillow, pillows, cushion, blanket, stuffed animal, teddy bear \
~ towel, couch, bed, armchair, sofa chair, clothes, rug, ottoman
is transparent, is made of glass, lets light in = window ~ mirror, shower door, bottle, door
is reflective, reflects the room = mirror, mirror doors ~ window, tv
is made of cardboard = box, boxes ~ tissue box
is made of porcelain, is ceramic = toilet, sink, bathtub ~ cup, mug, plate, bowl, vase
gives light, glows, has a bulb, lights up the room = {_LIGHTS}, window
flushes = toilet ~ urinal
rings = telephone, alarm clock ~ fire alarm, clock
keeps food cold, keeps things frozen = refrigerator, mini fridge
holds trash, collects waste = trash can, trash bin ~ recycling bin, bin, compost bin
holds books = bookshelf, bookshelves ~ shelf
covers the window = curtain, curtains, blinds
blows air = fan, ceiling fan, hair dryer, hand dryer ~ vent
warms the room, gives off heat = radiator, heater, fireplace ~ stove, oven
"""
"""What is true of a kind of thing, said in place of its name."""

COMMON_REQUESTS = """chair, couch, sofa, table, desk, bed, toilet, sink, bathtub, refrigerator, fridge, tv, television,
stove, oven, microwave, lamp, plant, mirror, bookshelf, monitor, pillow, window, door, trash can, piano, whiteboard,
washing machine, curtain, cabinet, wardrobe, picture, shower, printer, radiator, nightstand, towel, laptop, backpack"""

RARE_REQUESTS = """aquarium, fish tank, crib, high chair, hammock, chandelier, drum kit, violin, cello, harp, trumpet,
saxophone, telescope, microscope, sewing machine, typewriter, record player, jukebox, safe, wheelchair, stroller,
skateboard, surfboard, snowboard, easel, statue, trophy, christmas tree, bird cage, dog, cat, parrot, blender,
air conditioner, fireplace, treadmill, pool table, ping pong table, punching bag, yoga mat, umbrella, ironing board,
vending machine, projector, globe, candle, vase, toolbox, hammer, drill, pizza, banana, apple, wine glass, frying pan,
camera, router, game console, chessboard, rocking horse, mannequin, urinal, bidet, sauna, elevator, escalator, tent,
car, truck, bus, motorcycle, tractor, boat, canoe, airplane, helicopter, train, rocket, elephant, giraffe, horse, cow,
sheep, tiger, penguin, dinosaur, dragon, unicorn, whale, swimming pool, traffic light, fire hydrant, lawn mower,
wheelbarrow, barbecue, trampoline, fountain, windmill, mountain, waterfall, bridge, forklift, robot, cannon, anvil"""

FURNITURE_THAT_HOLDS = """bed, couch, chair, armchair, sofa chair, office chair, desk, table, shelf, bookshelf, counter,
kitchen counter, bathroom vanity, bench, tv stand, dresser, stove, toilet, cart, futon"""
"""A thing can rest on these below the top of their box."""
FURNITURE_WITH_ROOM_BELOW = "table, desk, bed, coffee table, dining table, round table, end table, bench, sink, counter"
CONTAINERS = """shelf, bookshelf, bookshelves, cabinet, closet, wardrobe closet, wardrobe cabinet, bathtub, shower,
shower walls, basket, laundry basket, laundry hamper, box, storage bin, sink, bathroom stall, kitchen cabinets"""
UNNAMED = "object, structure, furniture, hanging, closet wall, closet walls, closet ceiling, pantry wall, bath walls"
"""Labels by which nobody asks for anything."""


def items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())
