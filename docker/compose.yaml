# sumsift for a team, on one host. docs/operations.md says how to start it.
name: sumsift

x-image: &image
  image: sumsift:cpu
  pull_policy: never
  init: true
  restart: unless-stopped

x-keys: &keys
  AWS_ACCESS_KEY_ID: sumsift
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?put a secret of your own in docker/.env}

x-s3: &s3
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1

x-health: &health {interval: 10s, timeout: 10s, retries: 30}

x-worker: &worker
  <<: *image
  environment:
    <<: *s3
    SUMSIFT_STORE: s3://sumsift/store
    MLFLOW_TRACKING_URI: http://mlflow:5000
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_WORKER_QUERY_SECONDS: "2"
    PREFECT_WORKER_HEARTBEAT_SECONDS: "10"
    PREFECT_WORKER_WEBSERVER_HOST: localhost
    PREFECT_WORKER_WEBSERVER_PORT: "8080"
  depends_on:
    bucket: {condition: service_completed_successfully}
    mlflow: {condition: service_healthy}
    prefect: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import httpx; httpx.get('http://localhost:8080/health').raise_for_status()"]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sumsift
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?put a password of your own in docker/.env}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, localhost, --username, sumsift]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -dir=/data -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  bucket: # the only service that builds the image: several builds of one tag can fail
    <<: *image
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu, args: [TORCH_INDEX]}
    restart: "no"
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "sumsift" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="sumsift")
    environment: *s3
    depends_on: {s3: {condition: service_healthy}}

  prefect:
    <<: *image
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PGPASSWORD: *password
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://sumsift@postgres:5432/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_UI_STATIC_DIRECTORY: /home/sumsift/state/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://prefect:4200/api/ready').raise_for_status()"]

  mlflow:
    <<: *image
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 1
    environment:
      <<: *s3
      PGPASSWORD: *password
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://sumsift@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://sumsift/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: http://localhost:5000,http://127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      bucket: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://mlflow:5000/health').raise_for_status()"]

  cpu-worker:
    <<: *worker
    command: prefect worker start --pool cpu --type process --limit 2 --with-healthcheck
    volumes: ["cpu-worker:/home/sumsift/state", &work "${EXPERIMENTS:?name the folder of your experiments in docker/.env}:/experiments:ro"]

  gpu-worker: # on the CPU, until compose.cuda.yaml is added
    <<: *worker
    command: prefect worker start --pool gpu --type process --limit 1 --with-healthcheck
    volumes: ["gpu-worker:/home/sumsift/state", *work]

  deploy:
    <<: *image
    restart: "no"
    command: prefect --no-prompt deploy --all
    environment: {PREFECT_API_URL: "http://prefect:4200/api"}
    depends_on: # which make the pools
      cpu-worker: {condition: service_healthy}
      gpu-worker: {condition: service_healthy}

  summariser: # started only by `--profile serve`, or by its name
    <<: *image
    profiles: [serve]
    command: sumsift serve /model --host 0.0.0.0 --port 8000
    environment: {SUMSIFT_TOKEN: "${SUMSIFT_TOKEN:-}"} # without one, it refuses to start
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["summariser:/home/sumsift/state", "${MODEL:-../model}:/model:ro"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://localhost:8000/health').raise_for_status()"]

configs:
  databases:
    content: |
      CREATE DATABASE prefect;
      CREATE DATABASE mlflow;

volumes: {postgres: {}, s3: {}, cpu-worker: {}, gpu-worker: {}, summariser: {}}
