from tablelink.pipeline.cli import program

program()
