<?xml version="1.0" encoding="UTF-8"?>
<!-- For scripts/kerberos, which fills in the names between at signs. -->
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
  <property><name>dfs.namenode.http-address</name><value>127.0.0.1:19870</value></property>
  <property><name>dfs.datanode.hostname</name><value>localhost</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:19866</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:19864</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:19867</value></property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.data.transfer.protection</name><value>@PROTECTION@</value></property>
  <property><name>dfs.encrypt.data.transfer.cipher.suites</name><value>AES/CTR/NoPadding</value></property>
  <property><name>ignore.secure.ports.for.testing</name><value>true</value></property>
  <property><name>dfs.namenode.kerberos.principal</name><value>hdfs/localhost@EXAMPLE.TEST</value></property>
  <property><name>dfs.namenode.keytab.file</name><value>@DIR@/keytab</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>hdfs/localhost@EXAMPLE.TEST</value></property>
  <property><name>dfs.datanode.keytab.file</name><value>@DIR@/keytab</value></property>
  <property><name>dfs.web.authentication.kerberos.principal</name><value>HTTP/localhost@EXAMPLE.TEST</value></property>
  <property><name>dfs.web.authentication.kerberos.keytab</name><value>@DIR@/keytab</value></property>
</configuration>
