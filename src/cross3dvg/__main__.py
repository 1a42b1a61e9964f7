from cross3dvg.cli import start

start()
