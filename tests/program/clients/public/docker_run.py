import docker

output = docker.from_env().containers.run(
    "python:3.12", ["python", "job.py"], remove=True, mem_limit="1g", network_disabled=True)
print(output.decode())
