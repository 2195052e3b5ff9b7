<!-- Only resolves the jars; javac builds the binding. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>fsbench</groupId>
  <artifactId>ycsb-binding</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>site.ycsb</groupId>
      <artifactId>core</artifactId>
      <version>0.17.0</version>
    </dependency>
    <dependency>
      <groupId>org.mongodb</groupId>
      <artifactId>mongodb-driver-sync</artifactId>
      <version>5.6.1</version>
    </dependency>
    <!-- The core's own 2.1.4 cannot write its logs on Java 11 and later. -->
    <dependency>
      <groupId>org.hdrhistogram</groupId>
      <artifactId>HdrHistogram</artifactId>
      <version>2.1.12</version>
    </dependency>
    <!-- Without a logger, the driver warns at every start. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
