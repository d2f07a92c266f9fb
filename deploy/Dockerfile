# From the repository's root:
#   docker build -f deploy/Dockerfile --target flink -t IMAGE .      (workers and the driver)
#   docker build -f deploy/Dockerfile --target dataflow -t IMAGE .   (workers and the Flex Template)
ARG BEAM_VERSION=2.79.0

FROM apache/beam_python3.11_sdk:${BEAM_VERSION} AS worker
ARG BEAM_VERSION
# PyPI's torch for Linux brings several GB of CUDA libraries.
RUN pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/cpu
COPY setup.py pyproject.toml README.md /src/
COPY common /src/common
COPY corpus /src/corpus
COPY kb /src/kb
COPY model /src/model
COPY knowledge /src/knowledge
COPY runs /src/runs
COPY sheets /src/sheets
COPY review /src/review
COPY transforms /src/transforms
COPY pipeline /src/pipeline
RUN pip install --no-cache-dir "/src[s3,gcs,dataflow]" "apache-beam==${BEAM_VERSION}"
# A runner starts one Python process for each core.
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 RAYON_NUM_THREADS=1
ENV TABLELINK_CACHE=/var/cache/tablelink

# The driver runs Beam's job server, so it needs Java. Beam downloads the server's jar here, once.
FROM worker AS flink
RUN apt-get update && apt-get install -y --no-install-recommends default-jre-headless \
    && rm -rf /var/lib/apt/lists/*
RUN python -c "from apache_beam.utils.subprocess_server import JavaJarServer as J; import shutil; \
shutil.move(J.local_jar(J.path_to_beam_jar(':runners:flink:1.20:job-server:shadowJar')), '/opt/job-server.jar')"

FROM worker AS dataflow
COPY --from=gcr.io/dataflow-templates-base/python311-template-launcher-base:latest /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher
COPY deploy/dataflow/launch.py /template/launch.py
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/launch.py
