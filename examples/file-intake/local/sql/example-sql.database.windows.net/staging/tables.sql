CREATE TABLE dbo.Stores (StoreId int NOT NULL PRIMARY KEY, City nvarchar(40) NOT NULL, OpenedOn date NULL);
CREATE TABLE dbo.Prices (ProductCode varchar(10) NOT NULL, Price decimal(10, 2) NOT NULL, ValidFrom date NOT NULL);
CREATE TABLE dbo.Returns (ReturnId int NOT NULL, ProductCode varchar(10) NOT NULL, Quantity smallint NOT NULL);
GO
-- From an earlier delivery. The file that fails must leave this row in place.
INSERT INTO dbo.Returns VALUES (1, 'P-0003', 1);
GO
