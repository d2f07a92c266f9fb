# A patch that puts a pool of Python workers beside each TaskManager. Here each has 4 slots.
#   kubectl patch deployment flink-taskmanager --patch-file taskmanager-sidecar.yaml
spec:
  template:
    spec:
      containers:
        - name: python-workers
          image: registry.example.com/tablelink:0.3.0
          args: [--worker_pool]
          envFrom:
            - secretRef:
                name: tablelink-storage
          resources:
            requests:
              cpu: "4"
              memory: 8Gi
          volumeMounts:
            - name: tablelink-cache
              mountPath: /var/cache/tablelink
      volumes:
        - name: tablelink-cache
          emptyDir: {}
