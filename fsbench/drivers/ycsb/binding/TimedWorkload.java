package fsbench;

import java.util.Properties;
import site.ycsb.Client;
import site.ycsb.WorkloadException;
import site.ycsb.workloads.CoreWorkload;

/**
 * The core workload, for a run that only the clock ends.
 *
 * <p>Such a run states the largest operation count there is. From that count the zipfian chooser would expect
 * 200 million inserts in workload E, and spend the run drawing keys that do not exist. It is told the record
 * count instead, which is the ratio of YCSB's own workload files.
 */
public final class TimedWorkload extends CoreWorkload {
  @Override
  public void init(Properties stated) throws WorkloadException {
    Properties properties = (Properties) stated.clone();
    properties.setProperty(Client.OPERATION_COUNT_PROPERTY, stated.getProperty(Client.RECORD_COUNT_PROPERTY));
    super.init(properties);
  }
}
