SET ANSI_NULLS ON
GO
SET QUOTED_IDENTIFIER ON
GO
CREATE SCHEMA [dwh]
GO
CREATE TABLE [dwh].[DimCustomer](
	[CustomerKey] [int] NOT NULL,
	[CompanyName] [nvarchar](100) NOT NULL,
	[City] [nvarchar](30) NULL,
	[CountryCode] [char](2) NOT NULL,
	[FirstOrderDate] [date] NULL,
	[CreditLimit] [money] NULL,
	[IsActive] [bit] NOT NULL,
 CONSTRAINT [PK_DimCustomer] PRIMARY KEY CLUSTERED
(
	[CustomerKey] ASC
)WITH (STATISTICS_NORECOMPUTE = OFF, IGNORE_DUP_KEY = OFF, OPTIMIZE_FOR_SEQUENTIAL_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
CREATE TABLE [dwh].[DimProduct](
	[ProductKey] [int] NOT NULL,
	[ProductCode] [varchar](25) NOT NULL,
	[ProductName] [nvarchar](50) NOT NULL,
	[Color] [nvarchar](15) NULL,
	[ListPrice] [decimal](10, 2) NOT NULL,
	[WeightKg] [float] NULL,
 CONSTRAINT [PK_DimProduct] PRIMARY KEY CLUSTERED
(
	[ProductKey] ASC
)WITH (STATISTICS_NORECOMPUTE = OFF, IGNORE_DUP_KEY = OFF, OPTIMIZE_FOR_SEQUENTIAL_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
CREATE TABLE [dwh].[FactInternetSales](
	[SalesOrderNumber] [nvarchar](20) NOT NULL,
	[SalesOrderLineNumber] [tinyint] NOT NULL,
	[CustomerKey] [int] NOT NULL,
	[ProductKey] [int] NOT NULL,
	[OrderedAt] [datetime2](0) NOT NULL,
	[OrderQuantity] [smallint] NOT NULL,
	[SalesAmount] [money] NOT NULL,
	[LoadedAt] [datetime2](3) NOT NULL,
 CONSTRAINT [PK_FactInternetSales] PRIMARY KEY CLUSTERED
(
	[SalesOrderNumber] ASC,
	[SalesOrderLineNumber] ASC
)WITH (STATISTICS_NORECOMPUTE = OFF, IGNORE_DUP_KEY = OFF, OPTIMIZE_FOR_SEQUENTIAL_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
ALTER TABLE [dwh].[FactInternetSales] ADD  DEFAULT (sysutcdatetime()) FOR [LoadedAt]
GO
CREATE TABLE [dbo].[ETLConfiguration](
	[ID] [int] IDENTITY(1,1) NOT NULL,
	[GroupName] [nvarchar](128) NOT NULL,
	[SourceTableName] [nvarchar](128) NOT NULL,
	[TargetSchemaName] [nvarchar](128) NOT NULL,
	[TargetTableName] [nvarchar](128) NOT NULL,
 CONSTRAINT [PK_ETLConfiguration] PRIMARY KEY CLUSTERED
(
	[ID] ASC
)WITH (STATISTICS_NORECOMPUTE = OFF, IGNORE_DUP_KEY = OFF, OPTIMIZE_FOR_SEQUENTIAL_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
SET IDENTITY_INSERT [dbo].[ETLConfiguration] ON
GO
INSERT [dbo].[ETLConfiguration] ([ID], [GroupName], [SourceTableName], [TargetSchemaName], [TargetTableName]) VALUES (1, N'Sales', N'Customer', N'dwh', N'DimCustomer')
GO
INSERT [dbo].[ETLConfiguration] ([ID], [GroupName], [SourceTableName], [TargetSchemaName], [TargetTableName]) VALUES (2, N'Sales', N'Product', N'dwh', N'DimProduct')
GO
INSERT [dbo].[ETLConfiguration] ([ID], [GroupName], [SourceTableName], [TargetSchemaName], [TargetTableName]) VALUES (3, N'Sales', N'InternetSales', N'dwh', N'FactInternetSales')
GO
SET IDENTITY_INSERT [dbo].[ETLConfiguration] OFF
GO
