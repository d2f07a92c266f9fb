# Links what has changed every night, on a Flink session cluster whose TaskManagers each have the
# sidecar of taskmanager-sidecar.yaml.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tablelink-nightly
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A second try resumes the first.
      backoffLimit: 4
      activeDeadlineSeconds: 72000
      podFailurePolicy:
        rules:
          # Unusable or spoilt input and too many rejects are not mended by trying again.
          - action: FailJob
            onExitCodes:
              containerName: driver
              operator: In
              values: [2, 3]
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: driver
              image: registry.example.com/tablelink:0.3.0
              command: [tablelink]
              args:
                - link
                - s3://my-bucket/crawl
                - --kb=s3://my-bucket/index
                - --output=s3://my-bucket/linked
                - --workers=32
                - --runner=FlinkRunner
                - --flink_master=flink-rest:8081
                - --flink_job_server_jar=/opt/job-server.jar
                - --environment_type=EXTERNAL
                - --environment_config=localhost:50000
              envFrom:
                - secretRef:
                    name: tablelink-storage
              resources:
                requests:
                  cpu: "1"
                  memory: 4Gi
              volumeMounts:
                - name: tablelink-cache
                  mountPath: /var/cache/tablelink
          volumes:
            - name: tablelink-cache
              emptyDir: {}
